descent_test(softmax auto_test.cpp model_test.cpp passes_test.cpp)
