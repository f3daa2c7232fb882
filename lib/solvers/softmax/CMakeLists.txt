target_sources(descent PRIVATE
  ${PROJECT_SOURCE_DIR}/lib/objective/class_sweep.cpp)
