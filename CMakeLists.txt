cmake_minimum_required(VERSION 3.22...3.31)
project(pinnjet VERSION 0.3.0 LANGUAGES CXX DESCRIPTION "Physics-informed neural networks on jets")

option(PINNJET_CUDA "Use the CUDA Toolkit where it is found" ON)
option(PINNJET_MPI "Use MPI where it is found" ON)
option(PINNJET_MATIO "Use matio, for .mat files, where it is found" ON)
option(PINNJET_PUGIXML "Use pugixml, for .vtu files, where it is found" ON)
option(PINNJET_NATIVE "Tune pinnjet::compiled, and the programs here, to the build machine" ON)
option(PINNJET_FETCH "Download optional dependencies that are missing" ${PROJECT_IS_TOP_LEVEL})
option(PINNJET_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/compiled.cmake)

pinnjet_dependency(Eigen3 REQUIRED)
pinnjet_dependency(nlohmann_json)
pinnjet_dependency(Spectra)
pinnjet_define_targets("${PROJECT_SOURCE_DIR}/include")
pinnjet_define_compiled("${PROJECT_SOURCE_DIR}/src")

if(PINNJET_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/programs.cmake)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

include(cmake/summary.cmake)
