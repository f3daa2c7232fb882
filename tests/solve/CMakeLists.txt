descent_require(Eigen3)
descent_test(solve
  reference.cpp auto_test.cpp separable_test.cpp property_test.cpp online_test.cpp
  optimality.cpp hard_test.cpp methods_test.cpp cancel_test.cpp lasso_test.cpp lbfgs_test.cpp line_search_test.cpp)
target_sources(solve_test PRIVATE rules_test.cpp)
target_link_libraries(solve_test PRIVATE Eigen3::Eigen)
