"""Image curricula (Wu, Dyer and Neyshabur 2021): score the images, order them, pace them, and compare."""
