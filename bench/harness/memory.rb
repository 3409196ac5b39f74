# frozen_string_literal: true

module Bench
  # Resident memory in bytes, as Linux counts it. Elsewhere it is nil.
  module Memory
    def self.resident(pid = "self") = status(pid, "VmRSS")

    def self.peak(pid = "self") = status(pid, "VmHWM")

    def self.reset_peak
      raise Error, "measuring memory needs Linux" unless resident

      File.write("/proc/self/clear_refs", "5")
    end

    def self.status(pid, field)
      path = "/proc/#{pid}/status"
      Integer(File.read(path)[/^#{field}:\s*(\d+)/, 1]) * 1024 if File.exist?(path)
    end
    private_class_method :status
  end
end
