stillpoint_module(deliverables
  SOURCES along.cpp centre_line.cpp check_points.cpp control.cpp control_fit.cpp convergence.cpp point_reading.cpp
          power_law.cpp rockfall.cpp spheres.cpp surface_mean.cpp tables.cpp tunnel.cpp
  PUBLIC stillpoint::stage
  PRIVATE stillpoint::change stillpoint::drawing stillpoint::io)
