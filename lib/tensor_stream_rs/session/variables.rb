# frozen_string_literal: true

module TensorStreamRs
  # A graph's variables: one value each, in native memory, whichever evaluator wrote it.
  # @api private
  class Variables
    def self.of(graph)
      graph.native_variables || begin
        fresh = new
        TensorStream::RubyStorageManager.current_storage_manager.release_earlier_values(graph).each { |name, value| fresh.write(name, value) }
        graph.native_variables ||= fresh
      end
    end

    # The variables that were built in a graph, by name.
    def self.declared(graph) = graph.get_collection(TensorStream::GraphKeys::GLOBAL_VARIABLES).to_h { |variable| [variable.name, variable] }

    def initialize
      @handles = {}
      @shared = Set.new
      @unconvertible = {}
    end

    def handle(name)
      @handles[name.to_s] || begin
        # Made first, so that no other thread can run between the test and the store.
        fresh = Native::Variable.new(name.to_s)
        @handles[name.to_s] ||= fresh
      end
    end

    # Gives a variable storage that has another owner, so that a reset lets go of the value and does not erase it.
    def share(name, handle)
      @handles[name.to_s] = handle
      @shared << name.to_s
    end

    def tensor(name) = @handles[name.to_s]&.tensor

    # Stores all the tensors as one step, once no other thread's run is writing any of these variables.
    def replace(tensors) = Native::Variable.replace(tensors.map { |name, tensor| [handle(name), tensor] })

    def key?(name) = @handles[name.to_s]&.initialized? || @unconvertible.key?(name.to_s)

    # @return [Object] the caller's own copy, or nil
    def read(name)
      value = @handles[name.to_s]&.to_ruby
      value.nil? ? @unconvertible[name.to_s] : value
    end

    # The Ruby evaluator can make values that no tensor holds, such as Complex numbers. Only it gets them back.
    def write(name, value)
      handle(name).store(value)
      @unconvertible.delete(name.to_s)
    rescue TensorStream::ValueError
      handle(name).store(nil)
      @unconvertible[name.to_s] = value
    end

    def clear
      @shared.each { |name| @handles.delete(name) }.clear
      @handles.each_value { |handle| handle.store(nil) }
      @unconvertible.clear
    end
  end
end
