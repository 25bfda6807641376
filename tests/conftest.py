import gc

gc.set_threshold(20_000)  # with every library and test in memory, Python's default costs a tenth of the time
