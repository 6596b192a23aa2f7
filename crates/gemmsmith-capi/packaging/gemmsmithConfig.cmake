# Defines gemmsmith::gemmsmith (shared) and gemmsmith::static.

include(CMakeFindDependencyMacro)
find_dependency(OpenCL)
find_dependency(Threads)
get_filename_component(_gemmsmith_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(gemmsmith_VERSION @VERSION@)

if(NOT TARGET gemmsmith::gemmsmith)
  add_library(gemmsmith::gemmsmith SHARED IMPORTED)
  set_target_properties(gemmsmith::gemmsmith PROPERTIES
    IMPORTED_LOCATION "${_gemmsmith_prefix}/lib/${CMAKE_SHARED_LIBRARY_PREFIX}gemmsmith${CMAKE_SHARED_LIBRARY_SUFFIX}"
    IMPORTED_NO_SONAME TRUE
    INTERFACE_INCLUDE_DIRECTORIES "${_gemmsmith_prefix}/include"
    INTERFACE_LINK_LIBRARIES OpenCL::OpenCL)

  add_library(gemmsmith::static STATIC IMPORTED)
  set_target_properties(gemmsmith::static PROPERTIES
    IMPORTED_LOCATION "${_gemmsmith_prefix}/lib/${CMAKE_STATIC_LIBRARY_PREFIX}gemmsmith${CMAKE_STATIC_LIBRARY_SUFFIX}"
    INTERFACE_INCLUDE_DIRECTORIES "${_gemmsmith_prefix}/include"
    INTERFACE_LINK_LIBRARIES "OpenCL::OpenCL;Threads::Threads;${CMAKE_DL_LIBS};m")

  if(WIN32)
    set_target_properties(gemmsmith::gemmsmith PROPERTIES
      IMPORTED_LOCATION "${_gemmsmith_prefix}/bin/gemmsmith.dll"
      IMPORTED_IMPLIB "${_gemmsmith_prefix}/lib/${CMAKE_STATIC_LIBRARY_PREFIX}gemmsmith.dll${CMAKE_STATIC_LIBRARY_SUFFIX}")
    set_target_properties(gemmsmith::static PROPERTIES INTERFACE_LINK_LIBRARIES "OpenCL::OpenCL;ntdll;userenv;ws2_32")
  endif()
endif()
