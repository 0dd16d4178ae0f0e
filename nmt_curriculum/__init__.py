"""Learn what to train on. Importing the package registers its Gymnasium environments."""

import gymnasium

_ENTRY_POINT = "nmt_curriculum.environment.env:CurriculumEnv"
gymnasium.register("NMTCurriculum-v0", _ENTRY_POINT)
gymnasium.register("NMTCurriculumBox-v0", _ENTRY_POINT, kwargs={"actions": "box"})
