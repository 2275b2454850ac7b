cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(url)
  include(FetchContent)
  FetchContent_Declare(pinnjet GIT_REPOSITORY "${url}" GIT_TAG tested)
  FetchContent_MakeAvailable(pinnjet)
else()
  find_package(pinnjet 0.1 REQUIRED COMPONENTS native compiled)
endif()

find_package(MPI QUIET COMPONENTS CXX)
if((TARGET pinnjet::mpi AND NOT MPI_CXX_FOUND) OR (MPI_CXX_FOUND AND NOT TARGET pinnjet::mpi))
  message(FATAL_ERROR "pinnjet::mpi must exist exactly where MPI works")
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE pinnjet::pinnjet)

add_executable(tuned main.cpp) # only its flags are examined
target_link_libraries(tuned PRIVATE pinnjet::pinnjet pinnjet::native)

if(NOT url) # pinnjet::compiled, built from what was installed
  add_executable(linked main.cpp)
  target_link_libraries(linked PRIVATE pinnjet::compiled)
  set_target_properties(linked PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
