descent_test(data
  bad_input_test.cpp datasets_test.cpp design_test.cpp gram_test.cpp matrix_test.cpp
  metrics_test.cpp quota_test.cpp sampling_test.cpp scaling_test.cpp statistics_test.cpp
  team_budget_test.cpp)
