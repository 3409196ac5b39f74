# frozen_string_literal: true

module TensorStreamRs
  # A graph's variables: one value each, in native memory, whichever evaluator wrote it.
  # @api private
  class Variables
    def self.of(graph)
      existing = graph.native_variables
      return existing if existing

      # The graph may have been given values before this gem was loaded.
      earlier_values = TensorStream::RubyStorageManager.current_storage_manager.release_earlier_values(graph)
      fresh = new
      earlier_values.each { |name, value| fresh.write(name, value) }
      graph.native_variables ||= fresh
    end

    # The variables that were built in a graph, by name.
    def self.declared(graph)
      variables = graph.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES)
      variables.to_h { |variable| [variable.name, variable] }
    end

    def initialize
      @handles = {}
      @shared = Set.new
      @unconvertible = {}
    end

    # The native storage of a variable, which is made at its first use.
    def handle(name)
      existing = @handles[name.to_s]
      return existing if existing

      # Made first, so that no other thread can run between the test and the store of `||=`.
      fresh = Native::Variable.new(name.to_s)
      @handles[name.to_s] ||= fresh
    end

    # Gives a variable storage that has another owner, such as a layer. {#clear} will not erase its value.
    def share(name, handle)
      @handles[name.to_s] = handle
      @shared << name.to_s
    end

    def tensor(name) = @handles[name.to_s]&.tensor

    # Stores all the tensors as one step, once no other thread's run is writing any of these variables.
    def replace(tensors)
      Native::Variable.replace(tensors.map { |name, tensor| [handle(name), tensor] })
    end

    # Whether the variable has a value.
    def key?(name) = @handles[name.to_s]&.initialized? || @unconvertible.key?(name.to_s)

    # @return [Object] the caller's own copy, or nil
    def read(name)
      value = @handles[name.to_s]&.to_ruby
      value.nil? ? @unconvertible[name.to_s] : value
    end

    # The Ruby evaluator can make values that no tensor holds, such as Complex numbers. Those stay in Ruby,
    # and only that evaluator can read them.
    def write(name, value)
      handle(name).store(value)
      @unconvertible.delete(name.to_s)
    rescue TensorStream::ValueError
      handle(name).store(nil)
      @unconvertible[name.to_s] = value
    end

    # Erases the graph's own values, and lets go of the shared ones.
    def clear
      @shared.each { |name| @handles.delete(name) }
      @shared.clear
      @handles.each_value { |handle| handle.store(nil) }
      @unconvertible.clear
    end
  end
end
