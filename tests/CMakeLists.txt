enable_language(C)
descent_require(Catch2)

set(DESCENT_TEST_FILTER "" CACHE STRING "Which Catch2 cases CTest runs, such as ~[slow]")

# descent_test(name sources...) builds tests/<name> as one Catch2 program.
function(descent_test name)
  add_executable(${name}_test ${ARGN})
  descent_target(${name}_test)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name}_test PRIVATE DESCENT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_test PRIVATE descent::descent Catch2::Catch2WithMain)
  add_test(NAME ${name} COMMAND ${name}_test ${DESCENT_TEST_FILTER})
endfunction()

add_subdirectory(c)
add_subdirectory(package)
add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples examples)
if(TARGET descent_io)
  add_subdirectory(io)
endif()
if(DESCENT_CLI)
  add_subdirectory(cli)
endif()
