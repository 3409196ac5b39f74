# frozen_string_literal: true

rackup File.expand_path("config.ru", __dir__)
bind "tcp://127.0.0.1:#{ENV.fetch("PORT", 9292)}"
environment "production"
http_content_length_limit 1 << 20

# The model is loaded once, and the forked workers share its memory.
preload_app!
workers 2
threads 4, 4

# Puma 8.0 clears a connection's output after queueing it for another thread, which can cut off that thread's status line.
queue_requests false
