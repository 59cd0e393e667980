# Defines pulsegate::pulsegate, the shared library, and pulsegate::static.
if(NOT TARGET pulsegate::pulsegate)
  get_filename_component(pulsegate_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(pulsegate::pulsegate SHARED IMPORTED)
  set_target_properties(pulsegate::pulsegate PROPERTIES
    IMPORTED_LOCATION "${pulsegate_PREFIX}/lib/libpulsegate.so.@INTERFACE@"
    IMPORTED_SONAME libpulsegate.so.@INTERFACE@
    INTERFACE_LINK_LIBRARIES -pthread)
  add_library(pulsegate::static STATIC IMPORTED)
  set_target_properties(pulsegate::static PROPERTIES
    IMPORTED_LOCATION "${pulsegate_PREFIX}/lib/libpulsegate.a"
    INTERFACE_LINK_LIBRARIES "-pthread;m;dl")
  set_target_properties(pulsegate::pulsegate pulsegate::static PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${pulsegate_PREFIX}/include")
  if(CMAKE_CXX_COMPILER_LOADED)
    set_target_properties(pulsegate::pulsegate pulsegate::static PROPERTIES INTERFACE_COMPILE_FEATURES cxx_std_17)
  endif()
endif()
