descent_test(softmax model_test.cpp passes_test.cpp)
