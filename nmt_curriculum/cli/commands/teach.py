from nmt_curriculum.options import TeachOptions

Options = TeachOptions


def run(options: Options) -> None:
    from nmt_curriculum.training.teaching import teach

    print(f"The agent is in {teach(options)}. Give it to train as --agent.")
