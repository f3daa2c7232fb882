descent_require(Eigen3)
descent_test(solve
  auto_test.cpp cancel_test.cpp further_objectives_test.cpp hard_test.cpp
  lasso_test.cpp lbfgs_test.cpp line_search_test.cpp
  methods_test.cpp online_test.cpp optimality.cpp property_test.cpp reference.cpp rules_test.cpp
  separable_test.cpp sparse_online_test.cpp streams_test.cpp window_test.cpp)
target_link_libraries(solve_test PRIVATE Eigen3::Eigen)
