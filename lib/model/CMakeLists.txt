target_sources(descent PRIVATE
  metrics.cpp
  model.cpp)
