descent_test(cli flags_test.cpp holdout_test.cpp limits_test.cpp plot_test.cpp)
target_link_libraries(cli_test PRIVATE descent_commands)

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
foreach(name IN ITEMS commands fit losses process sparse streaming)
  add_test(NAME cli_${name} COMMAND Python3::Interpreter -B -m unittest test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cli_${name} PROPERTIES ENVIRONMENT DESCENT=$<TARGET_FILE:descent_cli>)
endforeach()
