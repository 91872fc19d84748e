# Runs under cpack, and fits the staged files to Debian.
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)

# Debian's zsh looks in site-functions only under /usr/local.
if(EXISTS ${share}/zsh/site-functions)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()
if(EXISTS ${share}/man/man1/coreheap.1)
  execute_process(COMMAND gzip -9n ${share}/man/man1/coreheap.1 COMMAND_ERROR_IS_FATAL ANY)
endif()
