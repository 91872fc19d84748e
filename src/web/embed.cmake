# Turns the files of page/ into a C source:  cmake -DOUTPUT=FILE -P embed.cmake
# The modules are joined into one script, so no two of them may have the same top-level name.
set(page ${CMAKE_CURRENT_LIST_DIR}/page)
set(modules model format state dom table request paged flame tree notices growth overview leaks
            process stacks blocks fields block largest contents sql search main)

set(script "'use strict';\n")
foreach(module ${modules})
  file(READ ${page}/${module}.js text)
  string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND script "\n${text}")
endforeach()
file(READ ${page}/style.css style)
file(READ ${page}/index.html html)

set(source "#include \"src/web/assets.h\"\n")
foreach(name html style script)
  file(WRITE ${OUTPUT}.part "${${name}}")
  file(READ ${OUTPUT}.part bytes HEX)
  file(SHA256 ${OUTPUT}.part hash)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(REGEX REPLACE "(..)" "0x\\1," hash "${hash}")
  string(APPEND source "const struct ch_asset ch_asset_${name} = {\"${bytes}\", {${hash}}};\n")
endforeach()
file(REMOVE ${OUTPUT}.part)
file(WRITE ${OUTPUT} "${source}")
