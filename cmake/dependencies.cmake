include(FetchContent)
include("${CMAKE_CURRENT_LIST_DIR}/pins.cmake")
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW) # unpacked files are new, so a changed pin rebuilds what uses them
endif()

set(PINNJET_SOURCES "" CACHE PATH "A folder with the sources of missing packages, one folder each")

# Defines the target of a package in pins.cmake: from the system, else from PINNJET_SOURCES, else by
# a download. Only a REQUIRED package is downloaded when PINNJET_FETCH is off. If sources were used,
# pinnjet_headers_<package> is where their headers are.
function(pinnjet_dependency package)
  list(POP_FRONT pinnjet_pin_${package} url sum target headers)
  if(NOT TARGET ${target})
    # No version is asked for: Eigen's package rejects another major version, and 3.4.0 a range.
    find_package(${package} CONFIG QUIET)
  endif()
  if(TARGET ${target})
    if(Eigen3_VERSION AND Eigen3_VERSION VERSION_LESS 3.4)
      message(FATAL_ERROR "pinnjet needs Eigen 3.4 or newer, but ${Eigen3_DIR} has "
                          "${Eigen3_VERSION}. To download one instead, configure with "
                          "-DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON.")
    endif()
    return()
  endif()

  string(TOUPPER ${package} upper)
  if(PINNJET_SOURCES AND IS_DIRECTORY "${PINNJET_SOURCES}/${package}")
    set(FETCHCONTENT_SOURCE_DIR_${upper} "${PINNJET_SOURCES}/${package}")
  endif()
  if(NOT FETCHCONTENT_SOURCE_DIR_${upper})
    if(NOT PINNJET_FETCH AND NOT "REQUIRED" IN_LIST ARGN)
      return()
    endif()
    message(STATUS "pinnjet: ${package} is not installed; using ${url}")
  endif()

  set(source URL ${url} URL_HASH SHA256=${sum})
  if(package STREQUAL "benchmark") # the only one that is not just headers
    set(BENCHMARK_ENABLE_TESTING OFF CACHE INTERNAL "")
    set(BENCHMARK_ENABLE_INSTALL OFF CACHE INTERNAL "")
    set(BENCHMARK_ENABLE_WERROR OFF CACHE INTERNAL "")
    FetchContent_Declare(${package} ${source})
    FetchContent_MakeAvailable(${package})
    return()
  endif()

  # Naming a subfolder that does not exist keeps the package's own options, tests and installs out.
  FetchContent_Declare(${package} ${source} SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(${package})
  FetchContent_GetProperties(${package} SOURCE_DIR root)
  if(NOT TARGET ${target}) # an enclosing project's declaration of the same name takes precedence
    get_filename_component(headers "${root}/${headers}" ABSOLUTE)
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE "${headers}")
    set(pinnjet_headers_${package} "${headers}" PARENT_SCOPE)
  endif()
endfunction()
