set(sources boundary.cpp model.cpp online.cpp options.cpp sliding_window.cpp stepper.cpp)
target_sources(descent PRIVATE ${sources})
set_source_files_properties(${sources} TARGET_DIRECTORY descent PROPERTIES UNITY_GROUP rest)
