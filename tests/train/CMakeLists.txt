descent_test(train
  average_test.cpp checkpoint_test.cpp cluster_test.cpp derived_rate_test.cpp fixture_test.cpp
  layout_test.cpp losses_test.cpp objective_test.cpp outlier_test.cpp published_test.cpp
  rules_test.cpp schedule_test.cpp source_test.cpp stepper_test.cpp stopping_test.cpp
  threads_test.cpp)
descent_shared_test(train)
