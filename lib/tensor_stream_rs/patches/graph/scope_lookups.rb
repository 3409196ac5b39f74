# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream keeps a graph's open scopes in a fiber-local Hash. It spells out that Hash's name anew at each use,
    # several times for every node. These use the same Hash, under a name that is made once.
    module ScopeLookups
      def name_scope(name = nil)
        within_name(name) { yield get_name_scope if block_given? }
      end

      # As `name_scope`, for a block that has no use for the scope's full name.
      # @api private
      def within_name(name)
        scopes = (Thread.current[scopes_key] ||= {})
        names = (scopes[:current_scope] ||= [])
        names << name
        begin
          yield
        ensure
          names.pop
        end
      end

      def get_name_scope = open_scopes(:current_scope)&.join("/")

      def get_dependency_scope = open_scopes(:control_dependencies)&.last

      def get_device_scope
        devices = open_scopes(:default_device)
        devices ? devices.last : :default
      end

      private

      def initialize_copy(_original)
        super
        @scopes_key = nil
      end

      def open_scopes(kind)
        scopes = Thread.current[scopes_key]
        scopes && scopes[kind]
      end

      def scopes_key
        @scopes_key ||= :"ts_graph_#{object_id}"
      end
    end
  end
end
