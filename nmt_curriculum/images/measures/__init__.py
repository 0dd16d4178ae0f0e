"""What is measured of each image: how hard it is, and whether its label is wrong."""
