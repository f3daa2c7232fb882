target_sources(descent PRIVATE
  boundary.cpp model.cpp online.cpp options.cpp sliding_window.cpp stepper.cpp)
