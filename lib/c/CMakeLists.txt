target_sources(descent PRIVATE boundary.cpp model.cpp online.cpp options.cpp stepper.cpp)
