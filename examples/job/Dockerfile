# Build this beside the tarball that `make package` gives. Any base with a glibc as new as the builder's will do.
FROM debian:stable-slim
ADD refit-*-linux-*.tar.gz /opt/
RUN ln -s /opt/refit-*/bin/refit /usr/local/bin/refit
USER 65534
