descent_test(stepper pytorch_test.cpp)
