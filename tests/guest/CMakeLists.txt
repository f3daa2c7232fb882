descent_test(guest
  allocation_test.cpp counting_new.cpp host_test.cpp large_test.cpp losses_test.cpp
  online_test.cpp sparse_online_test.cpp types_test.cpp)

# The tests play a host that uses OpenMP itself, where the library does.
if(DESCENT_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(guest_test PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()
