# The *_test.cpp files of each FOLDER are one translation unit: the target test_FOLDER.
if(NOT PINNJET_TESTS OR NOT TARGET pinnjet::io)
  return()
endif()
pinnjet_dependency(Catch2)
if(NOT TARGET Catch2::Catch2)
  return()
endif()
if(NOT TARGET Catch2::Catch2WithMain) # Catch2 2 as a bare header
  file(CONFIGURE OUTPUT generated/catch_main.cpp
       CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(catch_main STATIC "${CMAKE_CURRENT_BINARY_DIR}/generated/catch_main.cpp")
  target_compile_features(catch_main PRIVATE cxx_std_20)
  target_compile_options(catch_main PRIVATE -O0)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
  add_library(Catch2::Catch2WithMain ALIAS catch_main)
endif()

add_custom_target(tests)
add_dependencies(checked tests)
add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(test_support INTERFACE "PINNJET_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\""
                                                  "PINNJET_SHARED_DIR=\"${PINNJET_SHARED_DIR}\"")
target_link_libraries(test_support INTERFACE pinnjet::io)

# Cases tagged [shared] or [python] are tests of their own, below. Those tagged [long] need an
# optimised build.
set(filter "~[shared]~[python]")
if(PINNJET_QUICK_BUILD)
  string(APPEND filter "~[long]")
endif()

function(add_catch_test test target)
  cmake_parse_arguments(PARSE_ARGV 2 arg "HEADER_ONLY" "" "SOURCES;LINK")
  set(how PRECOMPILED tests_header)
  if(arg_HEADER_ONLY)
    set(how HEADER_ONLY)
  endif()
  pinnjet_program(${target} GROUP tests SOURCES ${arg_SOURCES} ${how}
                  LINK test_support Catch2::Catch2WithMain ${arg_LINK})
  add_test(NAME ${test} COMMAND ${target} "${filter}")
  set_tests_properties(${test} PROPERTIES LABELS unit TIMEOUT 1200)
endfunction()

file(GLOB folders RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS */*_test.cpp)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders cuda fuzz mpi)
if(NOT TARGET examples_support)
  list(REMOVE_ITEM folders examples)
endif()
if(TARGET pinnjet::analysis)
  target_link_libraries(test_support INTERFACE pinnjet::analysis)
else()
  list(REMOVE_ITEM folders analysis)
endif()
pinnjet_precompiled(tests_header LINK test_support Catch2::Catch2
                    HEADERS <pinnjet/pinnjet.hpp> <pinnjet/io.hpp> <nlohmann/json.hpp>
                            <support/catch.hpp>)
foreach(folder IN LISTS folders)
  file(GLOB sources ${folder}/*_test.cpp)
  pinnjet_including(unit ${folder}.cpp ${sources})
  set(header_only "")
  if(folder STREQUAL "geometry") # which looks into the .ipp files
    set(header_only HEADER_ONLY)
  endif()
  add_catch_test(${folder} test_${folder} SOURCES "${unit}" ${header_only})
  list(APPEND programs $<TARGET_FILE:test_${folder}>)
endforeach()
add_test(NAME shared_data
         COMMAND "${CMAKE_COMMAND}" "-Dprograms=${programs}" "-Ddata=${PINNJET_SHARED_DIR}/data" -P
                 "${PROJECT_SOURCE_DIR}/cmake/tests/shared_data.cmake")
set_tests_properties(shared_data PROPERTIES LABELS unit TIMEOUT 600
                                            SKIP_REGULAR_EXPRESSION "Skipped: there is no folder")
foreach(package numpy torch)
  add_test(NAME export_to_${package} COMMAND test_adaptive "[${package}]")
  set_tests_properties(export_to_${package} PROPERTIES LABELS unit TIMEOUT 600
                                                       SKIP_REGULAR_EXPRESSION "Skipped: Python")
endforeach()
if(TARGET test_examples)
  target_link_libraries(test_examples PRIVATE examples_support)
endif()

foreach(kind cuda flags mpi fuzz headers released docs)
  include("${PROJECT_SOURCE_DIR}/cmake/tests/${kind}.cmake")
endforeach()
add_subdirectory(packaging)
