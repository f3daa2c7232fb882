descent_require(CLI11)
descent_require(FastFloat)
descent_require(nlohmann_json)

# Everything but main, shared by both programs and the tests.
add_library(descent_commands STATIC
  commands/compare.cpp commands/fit.cpp commands/generate.cpp commands/program.cpp
  commands/score.cpp
  flags/command_line.cpp flags/feature_flags.cpp flags/help_text.cpp flags/option_flags.cpp
  flags/run_list.cpp flags/schedule_flag.cpp
  plot/axis.cpp plot/chart.cpp plot/figures.cpp
  report/history_csv.cpp report/json_report.cpp report/predictions.cpp report/text_report.cpp
  system/job.cpp system/limits.cpp system/outputs.cpp system/process.cpp
  training/holdout.cpp training/problem.cpp training/steps.cpp training/storage.cpp
  training/watch.cpp
  text.cpp)
descent_target(descent_commands)
target_include_directories(descent_commands PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(descent_commands
  PUBLIC descent::io PRIVATE CLI11::CLI11 FastFloat::fast_float nlohmann_json::nlohmann_json)

function(descent_program target name source)
  add_executable(${target} ${source})
  descent_target(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE descent_commands ${ARGN})
  install(TARGETS ${target})
endfunction()

descent_program(descent_cli descent main.cpp)
if(DESCENT_MPI)
  descent_program(descent_mpi_cli descent-mpi mpi_main.cpp descent::mpi)
endif()
