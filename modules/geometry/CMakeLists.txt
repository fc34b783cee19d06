stillpoint_module(geometry
  SOURCES filters.cpp local_shape.cpp matching.cpp normals.cpp orientation.cpp rounding.cpp station.cpp surface_fit.cpp
          surface_fit_kernel.cpp vegetation.cpp vegetation_face.cpp vegetation_ground.cpp vegetation_shape.cpp viewpoint.cpp
  PUBLIC stillpoint::stage
  PRIVATE stillpoint_vector_code)
