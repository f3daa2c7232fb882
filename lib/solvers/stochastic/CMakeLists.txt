target_sources(descent PRIVATE
  batch_reducer.cpp
  lazy_shrinkage.cpp
  power_iteration.cpp
  rate_tuner.cpp
  rates.cpp
  rule_solver.cpp
  rule_state.cpp
  rule_traits.cpp
  schedule_traits.cpp
  sparse_loop.cpp
  update_loop.cpp)
