descent_require(nlohmann_json)
find_package(Threads REQUIRED)

add_library(descent_io STATIC
  # Bytes and text.
  file.cpp output_file.cpp text.cpp spelling.cpp
  # From a file to blocks of cells.
  source.cpp npy.cpp npy_source.cpp lines.cpp sample.cpp header_finder.cpp preamble.cpp
  text_source.cpp scan.cpp
  # From cells to rows.
  plan.cpp columns.cpp block.cpp profile.cpp revise.cpp checks.cpp notices.cpp team.cpp survey.cpp
  # The public readers and writers.
  table.cpp stream.cpp read_ahead.cpp scoring.cpp table_writer.cpp model_file.cpp)
add_library(descent::io ALIAS descent_io)
descent_target(descent_io)
target_link_libraries(descent_io
  PUBLIC descent::descent
  PRIVATE Threads::Threads $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
