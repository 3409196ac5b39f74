# frozen_string_literal: true

require_relative "../harness/measurement"

module Bench
  class SessionChurn < Measurement
    row "session_churn", "a new session for each request: the 20,000th, against the first thousand"

    def measure
      x = ts.placeholder(:float32)
      y = x * 2.0
      batches = Array.new(20) { elapsed { 1000.times { session.run(y, feed_dict: {x => 1.0}) } } / 1000 }
      [finding(title, batches.last, batches.first, :seconds, goal: 1.2)]
    end
  end
end
