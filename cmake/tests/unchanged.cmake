# A script that fails unless the files in `folder` are those that its SHA256SUMS lists, unchanged.
cmake_minimum_required(VERSION 3.22)

file(STRINGS "${folder}/SHA256SUMS" listed)
file(GLOB_RECURSE files RELATIVE "${folder}" "${folder}/*")
list(FILTER files EXCLUDE REGEX "^SHA256SUMS$|(^|/)\\.")
set(differing "")
foreach(file IN LISTS files)
  file(SHA256 "${folder}/${file}" sum)
  if("${sum}  ${file}" IN_LIST listed)
    list(REMOVE_ITEM listed "${sum}  ${file}")
  else()
    list(APPEND differing "${file}")
  endif()
endforeach()
list(TRANSFORM listed REPLACE "^[0-9a-f]+  " "")
list(APPEND differing ${listed})
list(REMOVE_DUPLICATES differing)
if(differing OR NOT files)
  message(FATAL_ERROR "Changed, added or missing in ${folder}: ${differing}\n"
                      "These files stand for what users wrote and stored. Put them back, and "
                      "change the library until they pass.")
endif()
