descent_require(FastFloat)
descent_require(nlohmann_json)
find_package(Threads REQUIRED)

descent_test(io
  blocks_test.cpp categories_test.cpp columns_test.cpp layout_test.cpp libsvm_test.cpp
  model_file_test.cpp npy_test.cpp numbers_test.cpp output_test.cpp published_test.cpp
  scoring_test.cpp stream_test.cpp targets_test.cpp)
target_link_libraries(io_test
  PRIVATE descent::io FastFloat::fast_float nlohmann_json::nlohmann_json Threads::Threads)
descent_shared_test(io)
