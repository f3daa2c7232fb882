descent_require(FastFloat)
descent_require(nlohmann_json)
find_package(Threads REQUIRED)

add_library(descent_io STATIC
  block.cpp encoding.cpp file.cpp plan.cpp scan.cpp schema.cpp source.cpp strings.cpp
  libsvm/detection.cpp libsvm/libsvm_source.cpp
  model/model_file.cpp model/scoring.cpp
  npy/npy.cpp npy/npy_source.cpp
  output/output_file.cpp output/table_writer.cpp
  table/columns.cpp table/levels.cpp table/loader.cpp table/notices.cpp table/prefetcher.cpp
  table/profile.cpp table/ranks.cpp table/stream.cpp table/table.cpp table/type_inference.cpp
  table/validation.cpp
  text/cell.cpp text/header_finder.cpp text/layout.cpp text/lines.cpp text/sample.cpp
  text/text_source.cpp)
add_library(descent::io ALIAS descent_io)
descent_target(descent_io)
target_link_libraries(descent_io
  PUBLIC descent::descent
  PRIVATE Threads::Threads $<BUILD_INTERFACE:FastFloat::fast_float>
    $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
