# Ruby's own net/https loads net/http by a relative path, which would pass over the meter's file.
require "net/http"
require "net/https"
