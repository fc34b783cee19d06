stillpoint_module(geometry
  SOURCES filters.cpp matching.cpp normals.cpp orientation.cpp rounding.cpp station.cpp surface_fit.cpp vegetation.cpp
          vegetation_ground.cpp vegetation_shape.cpp viewpoint.cpp
  KERNELS local_shape.cpp surface_fit_kernel.cpp vegetation_face.cpp
  PUBLIC stillpoint::stage
  PRIVATE stillpoint_vector_code)
