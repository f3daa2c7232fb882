descent_test(objective family_test.cpp penalty_test.cpp problem_test.cpp)
