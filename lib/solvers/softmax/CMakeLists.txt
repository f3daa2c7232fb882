target_sources(descent PRIVATE
  ${PROJECT_SOURCE_DIR}/lib/objective/class_sweep.cpp
  class_curvature.cpp
  class_parameters.cpp
  class_preconditioner.cpp
  conjugate_model.cpp
  factored_model.cpp
  softmax_method.cpp)
