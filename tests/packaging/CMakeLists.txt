# The three ways to use the library from outside the checkout. Each builds and runs consumer/.
find_package(Git QUIET)
set(ways find_package include_path)
if(GIT_FOUND)
  list(APPEND ways fetch_content)
endif()

get_target_property(eigen Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
foreach(way IN LISTS ways)
  add_test(NAME packaging_${way}
           COMMAND "${CMAKE_COMMAND}" -Dway=${way} "-Dcheckout=${PROJECT_SOURCE_DIR}"
                   "-Dscratch=${CMAKE_CURRENT_BINARY_DIR}/${way}" "-Dcompiler=${CMAKE_CXX_COMPILER}"
                   "-Dgenerator=${CMAKE_GENERATOR}" "-Deigen=${eigen}" "-DEigen3_DIR=${Eigen3_DIR}"
                   "-Ddownloaded_eigen=${pinnjet_headers_Eigen3}"
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/check.cmake")
  set_tests_properties(packaging_${way} PROPERTIES LABELS packaging TIMEOUT 600)
endforeach()
