# The target `headers` compiles each of the library's headers alone. It is not built by default.
#
# Nearly all of that time would go on Eigen and the standard library. So a header that includes
# core/matrix.hpp or core/error.hpp anyway, directly or not, gets that one precompiled.
set(root "${PROJECT_SOURCE_DIR}/include")
file(GLOB_RECURSE headers RELATIVE "${root}" CONFIGURE_DEPENDS "${root}/*.hpp")

# Sets `result` to the library's headers that `header` includes, directly or not.
function(included_by result header)
  set(found "")
  set(queue "${header}")
  while(queue)
    list(POP_FRONT queue next)
    if(next IN_LIST headers)
      file(STRINGS "${root}/${next}" lines REGEX "^#include <pinnjet/")
      list(TRANSFORM lines REPLACE "^#include <([^>]*)>.*" "\\1")
      list(REMOVE_ITEM lines ${found})
      list(APPEND found ${lines})
      list(APPEND queue ${lines})
    endif()
  endwhile()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

add_custom_target(headers)
foreach(header IN LISTS headers)
  included_by(included "${header}")
  set(group plain)
  set(extension cpp)
  if(header MATCHES "/cuda(/|\\.hpp$)")
    if(NOT TARGET pinnjet::cuda)
      continue()
    endif()
    set(extension cu)
  elseif(header MATCHES "/mpi\\.hpp$" AND NOT TARGET pinnjet::mpi)
    continue()
  elseif(header MATCHES "/analysis(/|\\.hpp$)" AND NOT TARGET pinnjet::analysis)
    continue()
  elseif("pinnjet/core/matrix.hpp" IN_LIST included)
    set(group matrix)
  elseif("pinnjet/core/error.hpp" IN_LIST included)
    set(group error)
  endif()
  pinnjet_including(source "headers/${header}.${extension}" "${header}")
  list(APPEND ${group}_sources "${source}")
endforeach()

# With nothing instantiated there is no code to generate, so this costs what -fsyntax-only would.
foreach(group plain error matrix)
  add_library(headers_${group} OBJECT EXCLUDE_FROM_ALL ${${group}_sources})
  add_dependencies(headers headers_${group})
  target_link_libraries(headers_${group} PRIVATE pinnjet_own pinnjet::io
                        $<TARGET_NAME_IF_EXISTS:pinnjet::analysis>
                        $<TARGET_NAME_IF_EXISTS:pinnjet::mpi>
                        $<TARGET_NAME_IF_EXISTS:pinnjet::cuda>)
  set_target_properties(headers_${group} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  if(NOT group STREQUAL "plain")
    target_precompile_headers(headers_${group} PRIVATE <pinnjet/core/${group}.hpp>)
  endif()
endforeach()
if(CMAKE_CUDA_ARCHITECTURES MATCHES "^[0-9]+")
  set_target_properties(headers_plain PROPERTIES CUDA_ARCHITECTURES ${CMAKE_MATCH_0}-virtual)
endif()
