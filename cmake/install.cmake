include(GNUInstallDirs)

# The program finds the recorder, and the debuggers' scripts find the program, by relative paths.
# So these three folders are fixed, and the prefix may be moved.
install(TARGETS coreheap RUNTIME DESTINATION bin)
if(TARGET coreheap-recorder)
  install(TARGETS coreheap-recorder LIBRARY DESTINATION lib/coreheap)
endif()
install(FILES debuggers/coreheap_gdb.py debuggers/coreheap_lldb.py debuggers/coreheap_shared.py
        DESTINATION share/coreheap)

install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

# The program prints its own manuals, from the table behind --help.
function(add_manual format file folder)
  set(output ${PROJECT_BINARY_DIR}/manuals/${file})
  add_custom_command(OUTPUT ${output} DEPENDS coreheap VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/manuals
                     COMMAND coreheap help --format ${format} > ${output}.new
                     COMMAND ${CMAKE_COMMAND} -E rename ${output}.new ${output})
  add_custom_target(manual-${format} ALL DEPENDS ${output})
  install(FILES ${output} DESTINATION ${folder})
endfunction()

# A program that is built for another CPU, or with a sanitizer, may not start here.
if(NOT CMAKE_CROSSCOMPILING AND NOT COREHEAP_SANITIZE AND NOT COREHEAP_FUZZ)
  add_manual(man coreheap.1 ${CMAKE_INSTALL_MANDIR}/man1)
  add_manual(bash coreheap ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  add_manual(fish coreheap.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
  add_manual(zsh _coreheap ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()
