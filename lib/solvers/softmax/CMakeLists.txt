target_sources(descent PRIVATE
  class_curvature.cpp
  class_parameters.cpp
  class_preconditioner.cpp
  conjugate_model.cpp
  factored_model.cpp
  softmax_method.cpp)
