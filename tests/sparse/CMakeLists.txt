descent_test(sparse auto_test.cpp rules_test.cpp saga_test.cpp views_test.cpp)
