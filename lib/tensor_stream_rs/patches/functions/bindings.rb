# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Gives each function that {Signatures} declares its arguments and their defaults, and defines the second names.
    module Bindings
      # It binds its own arguments. Doing so here would slow the building of a graph by a quarter.
      SELF_BOUND = "convert_to_tensor"

      # Stands in front of one object's functions, and of any patch to them.
      class Front < Module
        def add(name, signature)
          define_method(name) do |*arguments, **keywords, &block|
            listed, named = signature.bind(arguments, keywords)
            result = super(*listed, **named, &block) # steep:ignore
            if named[:name] && result.is_a?(TensorStream::Operation)
              result.graph.note_requested_name(named[:name], result)
            end
            result
          end
        end
      end

      def self.install(entries)
        fronts = {}
        entries.each do |entry|
          if entry.is_a?(Array)
            define_second_name(entry[0], entry[1])
          elsif entry.label != SELF_BOUND
            owner, name = Signatures.locate(entry.label)
            (fronts[owner] ||= Front.new).add(name, entry)
          end
        end
        fronts.each { |owner, front| owner.prepend(front) }
      end

      def self.define_second_name(second_name, first_name)
        owner, name = Signatures.locate(second_name)
        path, _, function = first_name.rpartition(".")
        receiver = Signatures.receiver(path)
        owner.define_method(name) do |*arguments, **keywords, &block|
          receiver.public_send(function, *arguments, **keywords, &block)
        end
      end
      private_class_method :define_second_name
    end
  end
end
