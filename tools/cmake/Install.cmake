# Install rules, the CMake package, pkg-config files and CPack. Every installed file finds the others
# by relative path, so the prefix can be moved. The command-line tools install themselves.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/descent)
set(pkgconfig_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Each library has its own export file, so that a consumer loads only the ones that it can link.
function(descent_install target export_name)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${export_name})
  install(TARGETS ${target} EXPORT ${export_name}-targets
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${export_name}-targets NAMESPACE descent:: DESTINATION ${package_folder})
endfunction()

# The libraries are static, so `libs` names all that they need, for a C linker too.
function(descent_install_pkgconfig name requires libs)
  foreach(folder INCLUDEDIR LIBDIR)
    cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${folder}
      BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE relative_${folder})
  endforeach()
  list(TRANSFORM libs PREPEND -l)
  list(JOIN libs " " libs)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/descent.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${pkgconfig_folder})
endfunction()

get_target_property(core_links descent LINK_LIBRARIES)
set(core_libs ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER core_libs INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
set(uses_openmp OFF)
if(OpenMP::OpenMP_CXX IN_LIST core_links)
  set(uses_openmp ON)
  list(PREPEND core_libs ${OpenMP_CXX_LIB_NAMES})
endif()

descent_install(descent descent)
descent_install_pkgconfig(descent "" "descent;${core_libs}")
install(DIRECTORY include/descent TYPE INCLUDE PATTERN io EXCLUDE PATTERN mpi.hpp EXCLUDE)
install(FILES LICENSE TYPE DOC)

if(TARGET descent_io)
  descent_install(descent_io io)
  descent_install_pkgconfig(descent-io descent "descent_io;pthread")
  install(DIRECTORY include/descent/io DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/descent)
endif()
if(TARGET descent_mpi)
  descent_install(descent_mpi mpi)
  install(FILES include/descent/mpi.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/descent)
endif()

configure_file(${CMAKE_CURRENT_LIST_DIR}/descent-config.cmake.in descent-config.cmake @ONLY)
write_basic_package_version_file(descent-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/descent-config.cmake
  ${PROJECT_BINARY_DIR}/descent-config-version.cmake DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "^${PROJECT_SOURCE_DIR}/build")
  include(CPack)
endif()
