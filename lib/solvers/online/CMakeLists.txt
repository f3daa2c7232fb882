target_sources(descent PRIVATE
  class_learner.cpp
  early_centres.cpp
  filter.cpp
  implicit_step.cpp
  learner_choice.cpp
  recursive_fit.cpp
  rule_learner.cpp
  running_scale.cpp
  sparse_filter.cpp
  sparse_rule_learner.cpp
  stall_watch.cpp
  window_fit.cpp)
